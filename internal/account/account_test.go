package account

import (
	"encoding/json"
	"testing"
)

func TestLedgerValues(t *testing.T) {
	for _, c := range []struct {
		Account
		principal, json string
	}{
		{Unix(0, 0), "uid:0", `{"uid":0,"gid":0}`},
		{Unix(1000, 100), "uid:1000", `{"uid":1000,"gid":100}`},
		{LocalSystem(), "sid:S-1-5-18", `{"uid":-1,"gid":-1,"sid":"S-1-5-18"}`},
	} {
		if text, _ := json.Marshal(c.Account); c.Principal() != c.principal || string(text) != c.json {
			t.Errorf("got %s and %s; want %s and %s", c.Principal(), text, c.principal, c.json)
		}
	}
}

func TestIs(t *testing.T) {
	for _, c := range []struct {
		a, b Account
		want bool
	}{
		{Unix(7, 1), Unix(7, 2), true},
		{Unix(7, 1), Unix(8, 1), false},
		{LocalSystem(), Windows("S-1-5-18"), true},
		{LocalSystem(), Windows("S-1-5-19"), false},
		{LocalSystem(), Unix(0, 0), false},
		{LocalSystem(), Nobody(), false},
		{Nobody(), Nobody(), false},
	} {
		if got := c.a.Is(c.b); got != c.want {
			t.Errorf("%v is %v = %t", c.a, c.b, got)
		}
	}
}

func TestIsSID(t *testing.T) {
	for text, want := range map[string]bool{
		"S-1-5-18": true, "S-1-5-21-1004336348-1177238915-682003330-512": true,
		"": false, "S-1-": false, "S-1-5-": false, "S-1-5-018": false, "s-1-5-18": false, "SY": false, "S-1-5-18)(A": false, "1000": false,
	} {
		if IsSID(text) != want {
			t.Errorf("IsSID(%q) = %t", text, !want)
		}
	}
}

func TestFindKnowsThisAccount(t *testing.T) {
	if found, err := Find(Self().ID()); err != nil || !found.Is(Self()) {
		t.Errorf("got %v, %v; want %v", found, err, Self())
	}
	if found, err := Find("no-such-account-here"); err == nil {
		t.Errorf("found %v", found)
	}
}
