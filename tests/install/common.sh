# What the tests of an installed thaw share. It leaves them in a scratch folder.
# CC and CFLAGS must be those of the build, since a sanitized library needs a sanitized program.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
set -o errtrace

root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# find_entities THAW PROGRAM...: each build of examples/predict.c agrees with that command.
find_entities() {
    local model=$root/tests/fixtures/hf/tagger
    local text="Ada Lovelace lived in London and worked with Charles Babbage."
    "$1" predict "$model" --json "$text" | python3 -c '
import json, sys
for entity in json.load(sys.stdin)["entities"]:
    print(entity["label"], sys.argv[1][entity["start"] : entity["end"]], sep="\t")' "$text" >wanted
    [[ -s wanted ]]
    for program in "${@:2}"; do
        "./$program" "$model" "$text" | cut -f 1,3 | diff wanted -
    done
}
