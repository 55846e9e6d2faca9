version: 1
name: ggml-flash-quantised
description: ggml-flash with q8_0 and q4_0 caches too, for which ggml quantises Q
extends: ggml-flash
options: {quantised: true}
rounding: [fp16-accumulator, q-int8]
