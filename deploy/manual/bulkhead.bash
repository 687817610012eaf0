# bash completion for bulkhead.

# Sets the caller's commands and, for the command $1, its flags, values and argument.
_bulkhead_describe() {
  : @COMMANDS@
}

# Adds what starts with $word, of the fixed words and kinds of thing in $1.
_bulkhead_offer() {
  local kind found
  for kind in $1; do
    [[ $kind != +files && $kind != +folders ]] || compopt -o filenames 2>/dev/null
    while IFS= read -r found; do
      [[ $kind != +runs || $found == "$word"* ]] && COMPREPLY+=("$found")
    done < <(
      case $kind in
        +files) compgen -f -- "$word" ;;
        +folders) compgen -d -- "$word" ;;
        +programs) compgen -c -- "$word" ;;
        +runs) "${COMP_WORDS[0]/#\~/$HOME}" list --all 2>/dev/null | sed '1d; s/ .*//' ;;
        "$word"*) echo "$kind" ;;
      esac
    )
  done
}

_bulkhead() {
  local commands flags argument
  local -A values=()
  local at=1 word=$2 previous=${COMP_WORDS[COMP_CWORD - 1]} index
  COMPREPLY=()
  [[ ${COMP_WORDS[1]} != --json ]] || ((COMP_CWORD == 1)) || at=2
  _bulkhead_describe "${COMP_WORDS[at]}"
  if ((COMP_CWORD == at)) || [[ $previous == help && -z ${flags-} ]]; then
    _bulkhead_offer "$commands --help --help-all --version"
    return 0
  fi

  for ((index = at + 1; index < COMP_CWORD; ++index)); do
    [[ ${COMP_WORDS[index]} == -- ]] || continue
    if [[ $previous == -- ]]; then _bulkhead_offer "${argument-}"; else _bulkhead_offer +files; fi
    return 0
  done

  # bash makes three words of --flag=value.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $word != = ]] || word=
  if [[ $previous == --* && ${values[$previous]+set} ]]; then
    _bulkhead_offer "${values[$previous]}"
  elif [[ $word == -* || -z ${argument-} ]]; then
    _bulkhead_offer "${flags-}"
  else
    _bulkhead_offer "$argument"
  fi
  return 0
}

complete -F _bulkhead bulkhead
