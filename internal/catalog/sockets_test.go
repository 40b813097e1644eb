package catalog

import "testing"

func TestCommandsSentDownASocket(t *testing.T) {
	newHome(t).check([]check{
		{"echo PING | nc db 6379", "remote-add"},
		{"echo get flushall | nc db 6379", "remote-add"},
		{"house-tool | nc db 9000", "remote-add, unknown ."},
		{`printf 'GET /delete HTTP/1.0\r\n\r\n' | nc example.com 80`, "remote-add"},
		{"echo FLUSHALL | nc db 6379", "remote-add, remote-destroy"},
		{`printf 'auth a\r\nflushdb\r\n' | socat - UNIX-CONNECT:/run/redis.sock`, "remote-add, remote-destroy"},
		{`printf '*2\r\n$3\r\nDEL\r\n$1\r\na\r\n' | ncat db 6379`, "remote-add, remote-destroy"},
		{"echo flush_all | nc localhost 11211", "remote-add, remote-destroy"},
		{`printf 'DELETE /a HTTP/1.0\r\n\r\n' | nc db 9200`, "remote-add, remote-destroy"},
	})
}
