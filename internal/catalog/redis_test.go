package catalog

import (
	"strings"
	"testing"

	"backstay/internal/effect"
)

func TestWhereARedisClientGoes(t *testing.T) {
	h := newHome(t)
	for line, want := range map[string]string{
		"REDISCLI_AUTH=secret redis-cli flushall":                "redis://127.0.0.1:6379 secret",
		"valkey-cli -u valkey://app:secret@localhost/2 flushall": "redis://app@localhost:6379 secret",
		"redis-cli -s run/redis.sock -a secret flushall":         "redis://~/app/run/redis.sock secret",
		"docker exec cache redis-cli flushall":                   "redis://127.0.0.1:6379?container=cache&engine= ",
		"docker exec cache redis-cli -s /tmp/r.sock flushall":    " ",
		"ssh live redis-cli flushall":                            " ",
	} {
		effects := h.effects(line)
		at := effects[len(effects)-1].Target
		if got := strings.Replace(at.Address.Locator, h.dir, "~", 1) + " " + string(at.Password); got != want {
			t.Errorf("%s goes to %q, not %q", line, got, want)
		}
	}
}

func TestARedisCommandClaimsTheKeysThatItWritesTo(t *testing.T) {
	const deletes, all = effect.Deletes, effect.Rewrites
	for command, want := range map[string][3]effect.Writing{
		"del a b": {deletes, deletes}, "flushall": {deletes, deletes, deletes}, "getset a b": {all}, "mset a b c b": {all, 0, all},
		"rename a b": {all, all}, `set "a" b`: {deletes, deletes, deletes},
	} {
		words := strings.Fields(command)
		claim := redisClaim(words[0], words[1:])
		if got := [3]effect.Writing{claim.On("a"), claim.On("b"), claim.On("c")}; got != want {
			t.Errorf("%s: got %v, want %v", command, got, want)
		}
	}
	if effects := newHome(t).effects("redis-cli getset a b"); len(effects) == 0 {
		t.Error("GETSET is taken for a read")
	}
}
