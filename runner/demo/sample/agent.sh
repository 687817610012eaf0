#!/bin/sh
# The smallest agent there can be: it sends its prompt to the model, and runs each line of the answer that
# begins with a dollar sign.
set -eu

prompt=$(tr '\t' ' ' | sed 's/[\\"]/\\&/g; s/$/\\n/' | tr -d '\n')
reply=$(curl --silent --show-error --fail https://api.anthropic.com/v1/messages \
  --header "x-api-key: $ANTHROPIC_API_KEY" --header 'content-type: application/json' \
  --data '{"model":"scripted","max_tokens":500,"messages":[{"role":"user","content":"'"$prompt"'"}]}')

printf '%b\n' "$(printf '%s' "$reply" | sed 's/.*"text":"\([^"]*\)".*/\1/')" | while read -r line; do
  case $line in
    '$ '*)
      echo "$line"
      sh -c "${line#??}" </dev/null 2>&1 | grep . | sed 's/^/  /'
      ;;
    *) echo "\"$line\"" ;;
  esac
done
