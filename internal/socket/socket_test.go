package socket

import (
	"errors"
	"testing"

	"backstay/internal/account"
)

func TestBothEndsKnowTheOther(t *testing.T) {
	address := For(t.TempDir())
	listener, err := Listen(address, OwnAccount)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		conn, err := DialOwn(t.Context(), address)
		if err != nil {
			t.Error(err)
			_ = listener.Close()
			return
		}
		defer conn.Close()
		_, _ = conn.Write([]byte{1})
		_, _ = conn.Read(make([]byte, 1))
	}()
	conn, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	if peer, err := Peer(conn); err != nil || !peer.Is(account.Self()) {
		t.Errorf("the peer is %v, %v; want %v", peer, err, account.Self())
	}
	if _, err := Listen(address, OwnAccount); !errors.Is(err, ErrTaken) {
		t.Errorf("a second listener got %v", err)
	}
}

func TestOnlyALocalPipeIsAnAddress(t *testing.T) {
	for address, want := range map[string]bool{
		`\\.\pipe\backstay`: true, `\\.\PIPE\a\b`: true,
		`\\.\pipe\`: false, `backstay`: false, `C:\backstay.sock`: false, `\\host\pipe\backstay`: false, `\\.\pipe\..\C:\notes.txt`: false,
	} {
		if err := checkPipe(address); (err == nil) != want {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestOthersCanCallButNotAnswer(t *testing.T) {
	const createInstance = 0x4
	if clientAccess&createInstance != 0 {
		t.Error("a client could add an instance of the pipe")
	}
	for audience, want := range map[Audience]string{
		OwnAccount: "O:S-1-5-80-7D:P(A;;GA;;;S-1-5-80-7)",
		AnyAccount: "O:S-1-5-80-7D:P(A;;GA;;;S-1-5-80-7)(A;;0x12008b;;;AU)",
	} {
		if got := pipeSecurity(account.Windows("S-1-5-80-7"), audience); got != want {
			t.Errorf("got %s; want %s", got, want)
		}
	}
}
