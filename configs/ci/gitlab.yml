# Gates merge requests with attndiff. Copy this into your repository, `include:` it from
# .gitlab-ci.yml, and edit `variables`.
#
# The runner tagged `rocm` needs a GPU, ROCm, bash, git, and attndiff on its PATH. For a comment on
# the merge request, set the masked variable ATTNDIFF_COMMENT_TOKEN to a project access token with
# the `api` scope, and limit it to the environment `attndiff-comment`.

attndiff:
  stage: test
  tags: [rocm]
  timeout: 60m
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    KERNEL_BUILD: make libmine.so # a shell command, run at the top of the repository
    KERNEL: ./libmine.so # anything that --impl takes
    SUITE: pr
    WAIVERS: attndiff-waivers.yaml # used if it exists
    GIT_DEPTH: "0"
  script:
    # The target branch, for a baseline. Exit code 1 means known failures. Any other, such as 125
    # for no GPU, fails the job.
    - |
      out="$CI_PROJECT_DIR/attndiff-out"
      rm -rf "$out"
      git clone --quiet --shared --no-checkout . "$out/base"
      cd "$out/base"
      git checkout --quiet --detach "${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      bash -ec "$KERNEL_BUILD"
      status=0
      attndiff run "$SUITE" --impl "$KERNEL" --device gpu --out "$out/baseline" || status=$?
      if ((status > 1)); then exit "$status"; fi
    # The change against it.
    - |
      cd "$CI_PROJECT_DIR"
      bash -ec "$KERNEL_BUILD"
      gate=(--baseline "$out/baseline")
      if [[ -f $WAIVERS ]]; then gate+=(--waivers "$WAIVERS"); fi
      status=0
      attndiff run "$SUITE" --impl "$KERNEL" --device gpu "${gate[@]}" --out "$out/results" || status=$?
      if [[ -s $out/results/results.jsonl ]]; then attndiff report "$out/results" "${gate[@]}"; fi
      exit "$status"
  artifacts:
    when: always
    paths:
      - attndiff-out/baseline/
      - attndiff-out/results/
    reports:
      junit: attndiff-out/results/junit.xml

# A job of its own, so that the token is not set where the kernel is built and run.
attndiff-comment:
  stage: test
  needs: [attndiff]
  image:
    name: curlimages/curl:8.11.1
    entrypoint: [""]
  environment:
    name: attndiff-comment
    action: access
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
  variables:
    GIT_STRATEGY: none
  script:
    - |
      if [ -z "${ATTNDIFF_COMMENT_TOKEN:-}" ]; then
        echo "No comment: ATTNDIFF_COMMENT_TOKEN is not set."
        exit 0
      fi
      curl --fail --silent --show-error --output /dev/null \
        --header "PRIVATE-TOKEN: $ATTNDIFF_COMMENT_TOKEN" \
        --data-urlencode body@attndiff-out/results/report.md \
        "$CI_API_V4_URL/projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
