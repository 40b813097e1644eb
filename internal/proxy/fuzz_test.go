package proxy

import (
	"path/filepath"
	"strings"
	"testing"

	"backstay/internal/gate"
	"backstay/internal/secret"
	"backstay/internal/testbed"
)

func FuzzATokenServesOnlyItsOwnClaim(f *testing.F) {
	key, err := secret.LoadKey(filepath.Join(f.TempDir(), "key"))
	testbed.Check(f, err)
	tokens := Tokens{Key: key}
	var owner gate.Caller
	owner.UID, owner.GID = 1000, 100
	issued := tokens.sign("shop~agent", owner)
	cut := strings.LastIndex(issued, ".")
	f.Add(issued[:cut], "")
	f.Add("bsw1.S-1-5.shop~agent", ".")
	f.Fuzz(func(t *testing.T, claim, tail string) {
		token := claim + issued[cut:] + tail
		name, agent, caller, err := tokens.read("Bearer " + token)
		if (err == nil) != (token == issued) || err == nil && (name != "shop" || agent != "agent" || caller.UID != owner.UID) {
			t.Errorf("it is read as %s, %s, %+v, %v", name, agent, caller, err)
		}
	})
}
