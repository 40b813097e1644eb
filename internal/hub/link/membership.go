package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"backstay/internal/durable"
	"backstay/internal/hub/hubapi"
	"backstay/internal/ledger"
	"backstay/internal/queue"
)

// A Membership is a machine's place at a hub. Its credential lets it report its own requests, and nothing else.
type Membership struct {
	URL string `json:"url"`
	// CA, if set, has the certificates that vouch for the hub, in PEM.
	CA         string `json:"ca,omitempty"`
	Invite     string `json:"invite"`
	Credential string `json:"credential"`
	Broker     bool   `json:"broker,omitempty"`
	// KeepPrompts lets an agent that can ask its user do so, in place of making a hold.
	KeepPrompts bool `json:"keep_prompts,omitempty"`
	// Name is empty until the hub has taken the invitation.
	Name string `json:"name,omitempty"`
}

// ErrNotJoined is returned for a state folder that has no membership.
var ErrNotJoined = errors.New("this machine has not joined a hub")

func membershipFile(dir string) string { return filepath.Join(dir, "hub.key") }

// IsJoined reports whether a state folder has a membership.
func IsJoined(dir string) bool {
	_, err := os.Lstat(membershipFile(dir))
	return err == nil
}

// Load returns the membership that is kept in a state folder.
func Load(dir string) (m Membership, err error) {
	text, err := os.ReadFile(membershipFile(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return m, ErrNotJoined
	} else if err == nil && json.Unmarshal(text, &m) != nil {
		err = fmt.Errorf("%s is damaged; join again with a new invitation", membershipFile(dir))
	}
	return m, err
}

// refusalFile has the digest of a credential that the hub has turned away. It is apart from the membership, which `backstay join` may be replacing.
func refusalFile(dir string) string { return filepath.Join(dir, "hub.refused") }

// Active returns the membership that is kept in a state folder, unless there is none or its hub last refused it.
func Active(dir string) (Membership, bool) {
	m, err := Load(dir)
	if err != nil {
		return m, false
	}
	refused, _ := os.ReadFile(refusalFile(dir)) // it is seldom there
	return m, string(refused) != hubapi.Digest(m.Credential)
}

// Save keeps it in a state folder.
func (m Membership) Save(dir string) error {
	text, _ := json.Marshal(m) // it is plain data
	return durable.WriteFile(membershipFile(dir), text, 0o600)
}

// Forget removes a state folder's membership.
func Forget(dir string) error { return os.Remove(membershipFile(dir)) }

// Invited returns a membership that has yet to be taken up. For an invitation that was used here before, it is the same again.
func Invited(dir, address, invite, ca string) (m Membership, err error) {
	if address, err = hubapi.Address(address); err != nil {
		return m, err
	}
	if invite = strings.TrimSpace(invite); !strings.HasPrefix(invite, hubapi.InvitePrefix) || strings.ContainsAny(invite, " \r\n") {
		return m, errors.New("that is not an invitation; give the one line that `backstay hub invite` printed")
	}
	if m, err = Load(dir); err != nil || m.Invite != invite {
		m = Membership{Invite: invite, Credential: hubapi.NewToken(hubapi.MachinePrefix)}
	}
	m.URL, m.CA = address, ca
	_, err = m.Client()
	return m, err
}

// Client returns one that speaks as the machine.
func (m Membership) Client() (hubapi.Client, error) {
	return hubapi.NewClient(m.URL, m.Credential, m.CA)
}

// Join has the hub take the invitation, and then saves the membership. The hub hears of what is open, and of all that follows.
func (m *Membership) Join(ctx context.Context, dir string, l *ledger.Ledger) error {
	head, err := l.Head(ctx)
	client, clientErr := m.Client()
	if err := errors.Join(err, clientErr, l.Flush(ctx)); err != nil {
		return err
	}
	machine, err := client.Join(ctx, hubapi.Joining{Invite: m.Invite, Credential: m.Credential, Broker: m.Broker, Head: head})
	if err != nil {
		return err
	}
	m.Name = machine.Name
	return m.Save(dir)
}

// Wake starts a joined workstation's daemon, which is what talks to the hub. It doesn't wait for that.
func Wake(dir string) {
	if !IsJoined(dir) {
		return
	}
	program, err := os.Executable()
	if wake := exec.Command(program, "server", "wake"); err == nil && wake.Start() == nil { // the next daemon catches up
		go wake.Wait() //nolint:errcheck // as above
	}
}

// Waking returns an observer of events that passes each on to next, and wakes the daemon if the hub should hear of it.
func Waking(dir string, next func(queue.Event)) func(queue.Event) {
	return func(e queue.Event) {
		if next(e); e.Handle != "" && IsJoined(dir) && hubapi.KindOf(e.Handle) != "" {
			Wake(dir)
		}
	}
}
