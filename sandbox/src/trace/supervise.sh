# Runs under strace, with every capability of the session, and starts the traced command.
# Arguments: a folder to remove, the file for the command's standard error, then the command.
brought=$1 errors=$2
shift 2

# strace has its libraries mapped by now, and the command must not be able to rewrite them.
if [[ -d $brought ]]; then rm -rf -- "$brought"; fi

# Standard error carries the trace, so the command never holds it.
exec 2>"$errors"
"$@"
status=$?

# strace lasts as long as anything that it traces, so end what the command left running. Only
# builtins are used: the command may have replaced any program.
for ((round = 0, left = 1; left && round < 100; round++)); do
  left=0
  for process in /proc/[0-9]*; do
    read -rd '' state <"$process/status"
    if [[ $state == *$'\nTracerPid:\t'$PPID$'\n'* && $process != /proc/$$ ]]; then
      kill -KILL "${process#/proc/}" && left=1
    fi
  done
done 2>/dev/null
exit "$status"
