# shellcheck shell=bash
# For bin/build and bin/build-mesa to source.

# run_ninja TITLE LOG ARGUMENT...: keeps ninja's output in LOG. On a terminal, one line counts its steps off.
run_ninja() {
    local title=$1 log=$2 start=$SECONDS finished all
    NINJA_STATUS='[%f/%t] ' ninja "${@:3}" </dev/null 2>&1 | tee "$log" | {
        while IFS='[/]' read -r _ finished all _; do
            if [[ -t 2 && $finished/$all =~ ^[0-9]+/[1-9][0-9]*$ ]]; then
                printf '\033[K%s: %d/%d (%d%%), %d:%02d\r' "$title" "$finished" "$all" $((100 * finished / all)) \
                    $(((SECONDS - start) / 60)) $(((SECONDS - start) % 60)) >&2
            fi
        done
        [ ! -t 2 ] || printf '\033[K' >&2
    }
}
