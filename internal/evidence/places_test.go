package evidence

import (
	"os"
	"path/filepath"
	"testing"

	"backstay/internal/effect"
)

func TestWaysToDisableBackstay(t *testing.T) {
	home := Canonical(t.TempDir())
	settings := filepath.Join(home, ".claude", "settings.json")
	if err := os.Mkdir(filepath.Dir(settings), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(settings, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	places := Places{Home: home, Own: []string{filepath.Join(home, "bin", "backstay")}, Hooks: []string{settings}}
	unplaced := effect.Target{Extent: effect.Unresolved, Text: "$DIR/backstay"}
	for _, test := range []struct {
		kind   effect.Kind
		target effect.Target
		want   effect.Zone
	}{
		{effect.Alter, effect.Target{Path: filepath.Dir(settings)}, effect.HookFile},
		{effect.Move, unplaced, effect.OwnState},
		{effect.Create, unplaced, effect.Elsewhere},
	} {
		if got := places.Examine([]effect.Effect{{Kind: test.kind, Target: test.target}}, "")[0].Zone; got != test.want {
			t.Errorf("%s %v: zone %v, want %v", test.kind, test.target, got, test.want)
		}
	}
}
