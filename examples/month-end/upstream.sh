# `upstream STEP KEY` prints one value from the output of a step that this one waited for.
upstream() {
    python3 -c 'import json, os, sys; print(json.loads(os.environ["RPATRIG_UPSTREAM"])[sys.argv[1]][sys.argv[2]])' "$@"
}
