# bash completion for tepui. Commands, options and targets come from --help, so they are always those of the build.
_tepui() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices='' lister=compile
    [ "${COMP_WORDS[1]}" != exec ] || lister=exec
    if [ "$COMP_CWORD" -eq 1 ]; then
        choices=$("$1" --help 2>/dev/null | sed -n '/^Subcommands/,$s/^  \([a-z][a-z-]*\) .*/\1/p')
    elif [ $lister = exec ] && [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *' -- '* ]]; then
        [ "$previous" != -- ] || choices=$(compgen -c -- "$word")
    elif [ "$previous" = --target ] || [ "$previous" = --stress ] || [ "$previous" = --compiler ]; then
        choices=$("$1" $lister --help 2>/dev/null | grep -A1 -e "^ *$previous " | sed -n 's/.*: //p' | head -n 1 | tr -d ,)
    elif [ "$previous" = --stage ] && [ "${COMP_WORDS[1]}" != fuzz ]; then
        choices='vert tesc tese geom frag comp'
    elif [[ $word == -* ]]; then
        choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -e '^ +(-.,)?--[a-z-]+' | grep -oE -e '--[a-z-]+')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _tepui tepui
