package effect

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
)

func TestAClaimIsStoredWithoutItsNames(t *testing.T) {
	claim, read := Claim{Known: true}, Claim{}
	claim.Add(Inserts, "Session:hunter2")
	claim.Add(Updates, "session:hunter2", "orders")
	stored, err := json.Marshal(claim)
	if err != nil || json.Unmarshal(stored, &read) != nil || strings.Contains(string(stored), "hunter2") {
		t.Fatalf("it is stored as %s, %v", stored, err)
	}
	if read.On("session:hunter2") != Inserts|Updates || read.On("ORDERS") != Updates || read.On("users") != 0 {
		t.Errorf("it is read back as %v", read)
	}
}

func TestADoubtfulClaimHasEveryDeletion(t *testing.T) {
	unknown, partial, crowded := Claim{Known: true}, Claim{Known: true}, Claim{Known: true}
	unknown.Join(Claim{})
	partial.Join(Claim{Known: true, Partial: true})
	for i := range 2 * mostParts {
		crowded.Add(Inserts, strconv.Itoa(i))
	}
	for i, claim := range []Claim{unknown, partial, crowded} {
		if claim.Join(Claim{Known: true}); claim.On("orders") != Deletes || len(claim.Parts) > mostParts {
			t.Errorf("claim %d has %d of another table, and %d parts", i, claim.On("orders"), len(claim.Parts))
		}
	}
}
