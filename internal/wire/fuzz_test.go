package wire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"regexp"
	"testing"
)

func FuzzOnlyAWholeSuccessIsTakenForOne(f *testing.F) {
	f.Add([]byte("HTTP/1.1 200 OK\r\nContent-Length: 13\r\n\r\n{\"done\":true}"))
	f.Add([]byte("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n8\r\n{\"done\":\r\n"))
	f.Add([]byte("HTTP/1.1 403 Forbidden\r\n\r\n{\"code\":\"forbidden\",\"error\":\"no\",\"done\":true}"))
	informational := regexp.MustCompile(`^\S+ +1`)
	f.Fuzz(func(t *testing.T, answer []byte) {
		conn := NewConn("daemon", "", func(context.Context, string) (net.Conn, error) {
			ours, theirs := net.Pipe()
			go func() {
				defer theirs.Close()
				if _, err := http.ReadRequest(bufio.NewReader(theirs)); err == nil {
					_, _ = theirs.Write(answer) // the caller may have had enough
				}
			}()
			return ours, nil
		})
		type result struct{ Done bool }
		got, err := Call[result](t.Context(), conn, "/", nil)
		if err != nil || informational.Match(answer) {
			return
		}
		response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(answer)), nil)
		if err != nil || response.StatusCode != http.StatusOK {
			t.Fatalf("it was taken for a success: %v", err)
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body) // what follows a whole value does not matter
		var want result
		if err := json.NewDecoder(bytes.NewReader(body)).Decode(&want); err != nil || got != want {
			t.Errorf("it was read as %v, and is %v, %v", got, want, err)
		}
	})
}
