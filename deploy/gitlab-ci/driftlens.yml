# Checks each merge request, and posts the report as a note and a status. See docs/ci.md.
#
# Set these CI/CD variables:
#   DRIFTLENS_IMAGE        an image that you built from driftlens's Dockerfile
#   DRIFTLENS_FORGE_TOKEN  an access token with the api scope and the Developer role, masked
driftlens:
  stage: test
  image:
    name: $DRIFTLENS_IMAGE
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  variables:
    GIT_DEPTH: "0"
    DRIFTLENS_PATH: .
    DRIFTLENS_FAIL_ON: error
    # Further arguments for driftlens check, split at spaces.
    DRIFTLENS_ARGS: ""
  script:
    # A pipeline that runs in a fork has the fork's copy of the target branch.
    - |
      if [ "$CI_PROJECT_ID" != "$CI_MERGE_REQUEST_PROJECT_ID" ]; then
        branch=$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
        git fetch --quiet --no-tags "$CI_MERGE_REQUEST_PROJECT_URL.git" "+refs/heads/$branch:refs/remotes/origin/$branch"
      fi
    - set -f
    - driftlens check --comment "--fail-on=$DRIFTLENS_FAIL_ON" $DRIFTLENS_ARGS -- "$DRIFTLENS_PATH"
