package rest

import (
	"encoding/json"
	"strings"
	"testing"

	"backstay/internal/endpoint"
	"backstay/internal/urlpath"
)

func FuzzABodyIsReadAsAServerReadsIt(f *testing.F) {
	for _, seed := range []string{`{"id": "a b", "x": {"y": [1e3, null]}}`, `{"id": 1, "\u0069d": 2}`, `{"id": ".."}`, "{\"\xff\": 1}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if ours, ok := fieldsSet(body); ok {
			var theirs values
			if err := json.Unmarshal(body, &theirs); err != nil || len(ours) != len(theirs) || len(ours.differences(theirs)) > 0 {
				t.Errorf("we read %q, and a server %q, %v", ours, theirs, err)
			}
		}
		if path, err := fillFromReply("/things/{reply.id}", body); err == nil {
			canonical, err := urlpath.Canonical(path)
			if id, _ := strings.CutPrefix(path, "/things/"); err != nil || canonical != path || id == "" || strings.Contains(id, "/") {
				t.Errorf("the rollback would go to %q", path)
			}
		}
	})
}

func FuzzNoOtherFieldHidesAMethod(f *testing.F) {
	f.Add("\xff")
	f.Add(strings.Repeat("a=1&", 20_000))
	f.Fuzz(func(t *testing.T, other string) {
		bodies := []string{other + "&%5Fmethod=DELETE"}
		if object := `{"` + other + `": 1, "_method": "DELETE"}`; json.Valid([]byte(object)) && !strings.ContainsAny(other, `"\`) {
			bodies = append(bodies, object)
		}
		for _, body := range bodies {
			if !overridesMethod(endpoint.Call{Body: []byte(body)}) {
				t.Errorf("it was missed in %.200q", body)
			}
		}
	})
}
