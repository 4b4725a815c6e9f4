#!/bin/sh
case "$BUG" in
wrapper-keeps-signal)
	./mailer
	echo "mailer exited with $?"
	;;
wrapper-traps-signal)
	trap 'echo stopping' TERM
	./mailer
	;;
sound-forwarding-wrapper)
	./mailer &
	trap 'kill -TERM $!' TERM
	wait
	wait
	;;
*) exec ./mailer ;;
esac
