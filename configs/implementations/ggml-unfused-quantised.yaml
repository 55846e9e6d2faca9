version: 1
name: ggml-unfused-quantised
description: ggml-unfused with q8_0 and q4_0 caches too, for which ggml quantises Q
extends: ggml-unfused
options: {quantised: true}
rounding: [normalised-weights-fp16, q-int8]
