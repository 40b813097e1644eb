package effect

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
)

func TestAClaimIsStoredWithoutItsNames(t *testing.T) {
	claim, read := Claim{Known: true}, Claim{}
	claim.Add(Fills, "Session:hunter2")
	claim.Add(Updates, "session:hunter2", "orders")
	stored, err := json.Marshal(claim)
	if err != nil || json.Unmarshal(stored, &read) != nil || strings.Contains(string(stored), "hunter2") {
		t.Fatalf("it is stored as %s, %v", stored, err)
	}
	if read.On("session:hunter2") != Fills || read.On("ORDERS") != Updates || read.On("users") != Spares {
		t.Errorf("it is read back as %v", read)
	}
}

func TestAClaimThatIsNotKnownStaysSo(t *testing.T) {
	joined, crowded := Claim{Known: true}, Claim{Known: true}
	joined.Join(Claim{})
	for i := range 2 * mostParts {
		crowded.Add(Fills, strconv.Itoa(i))
	}
	for _, claim := range []Claim{joined, crowded} {
		if claim.Add(Fills, "orders"); claim.Known || claim.Parts != nil {
			t.Errorf("it is known: %v, with %d parts", claim.Known, len(claim.Parts))
		}
	}
}
