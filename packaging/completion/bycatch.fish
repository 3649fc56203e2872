function __bycatch_words
    set -l current (commandline -ct)
    bycatch complete (commandline -opc)[2..] "$current" | string match -r '.+'
end
complete -c bycatch -f -n '__bycatch_words >/dev/null' -a '(__bycatch_words)'
