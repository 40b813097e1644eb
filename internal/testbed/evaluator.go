package testbed

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// Silence is the status with which an Evaluator never answers.
const Silence = 0

// An Evaluator is a mock of a chat-completions endpoint, on loopback.
type Evaluator struct {
	// URL is the value for BACKSTAY_LLM_URL.
	URL string

	mu       sync.Mutex
	requests []string
}

// NewEvaluator serves until the test ends. It hands answer the user's message of each request, one at a time.
func NewEvaluator(t testing.TB, answer func(question string) (status int, body string)) *Evaluator {
	e := &Evaluator{}
	var answering sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, err := io.ReadAll(r.Body)
		if err != nil || r.Method != http.MethodPost || r.URL.Path != "/v1/chat/completions" {
			http.NotFound(w, r)
			return
		}
		e.mu.Lock()
		e.requests = append(e.requests, string(request))
		e.mu.Unlock()

		answering.Lock()
		status, body := answer(gjson.GetBytes(request, `messages.#(role=="user").content`).Str)
		answering.Unlock()
		if status == Silence {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body) // the client may have given up
	}))
	t.Cleanup(func() {
		server.CloseClientConnections() // which ends any silence
		server.Close()
	})
	e.URL = server.URL
	return e
}

// Requests returns the whole body of each request so far.
func (e *Evaluator) Requests() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.requests)
}

// Advise returns the body of a reply that gives this advice. To play a bad model, pass nil or any other JSON value.
func Advise(decision string, risk, reversibility any) string {
	return ToolReply(mustJSON(map[string]any{"decision": decision, "reason": "the mock says " + decision, "risk": risk, "reversibility": reversibility}))
}

// ToolReply returns the body of a reply that calls the evaluator's tool once with each of these arguments.
func ToolReply(arguments ...string) string {
	type object = map[string]any
	var calls []object
	for _, args := range arguments {
		calls = append(calls, object{"id": "call", "type": "function", "function": object{"name": "advise", "arguments": args}})
	}
	return mustJSON(object{"object": "chat.completion", "choices": []object{{
		"index": 0, "finish_reason": "tool_calls", "message": object{"role": "assistant", "content": nil, "tool_calls": calls},
	}}})
}

func mustJSON(value any) string {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(data)
}
