# The zsh completion that comes with git calls this, in ksh emulation, with all the words.
emulate -L zsh
setopt $_comp_options
shift $(( cword + 1 - CURRENT )) words
_git-diffbisect
_ret=0
