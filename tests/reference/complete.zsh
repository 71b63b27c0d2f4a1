# Types a line and a tab at an interactive zsh, and prints what the line became.
zmodload zsh/zpty
zpty shell zsh -fi
zpty -w shell 'fpath=($BUILD/reference $fpath); autoload -U compinit; compinit -uD
show() { print -r -- "<$BUFFER>" > line; exit }; zle -N show; bindkey "^X" show; print REA""DY'
zpty -r shell screen '*READY*'
zpty -wn shell "$1"$'\t\C-x'
zpty -r shell > screen
cat line
