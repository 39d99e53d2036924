# listening VARIABLE=VALUE: prints "PORT NAME" for each TCP listener that loopback reaches, if its process or
# an ancestor has that variable. Ancestors count because a server may overwrite or clear its environment.
listening() {
	pids=$(marked "$1")
	[ -n "$pids" ] || return 0
	if [ -r /proc/net/tcp ]; then from_proc $pids; else from_lsof $pids; fi 2>/dev/null
	return 0
}

marked() {
	{
		if [ -r /proc/net/tcp ]; then
			grep -l "$1" /proc/[0-9]*/environ
		else
			ps -A -E -ww -o pid= -o command= | awk -v mark="$1" 'index($0, mark) { print "/proc/" $1 }'
		fi
		ps -A -o pid= -o ppid=
	} 2>/dev/null | awk '
		/^\/proc/ { split($0, part, "/"); members[part[3]] = 1; next }
		{ parent[$1] = $2 }
		END {
			do {
				grew = 0
				for (pid in parent) if (!(pid in members) && (parent[pid] in members)) grew = members[pid] = 1
			} while (grew)
			for (pid in members) print pid
		}'
}

# In /proc/net/tcp, state 0A is LISTEN, and addresses and ports are in hexadecimal.
from_proc() {
	for pid; do
		shift
		set -- "$@" "/proc/$pid/fd"
	done
	{
		cat /proc/net/tcp /proc/net/tcp6
		# With a second folder, ls always prints each folder's name.
		QUOTING_STYLE=literal ls -ln /proc/self/ns "$@"
	} | awk '
		$4 == "0A" && $2 ~ /^(0+|(0+FFFF0000)?0100007F|0+1000000):/ { ports["socket:[" $10 "]"] = substr($2, length($2) - 3) }
		/^\/proc\/.*:$/ { split($0, part, "/"); pid = part[3] }
		$NF in ports { print ports[$NF], pid; delete ports[$NF] }' |
		while read -r port pid; do
			read -r name <"/proc/$pid/comm" && printf '%d %s\n' "0x$port" "$name"
		done
}

from_lsof() {
	PATH=$PATH:/usr/sbin lsof -nP -a -iTCP -sTCP:LISTEN -Fcn -p "$(echo "$@" | tr ' ' ,)" | awk '
		/^c/ { name = substr($0, 2) }
		/^n(\*|127\.0\.0\.1|\[::1\]):/ { sub(/.*:/, ""); print $0, name }'
}
