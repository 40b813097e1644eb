package testbed

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/tidwall/gjson"
)

// A ToolCall is what a mock model asks an agent to do.
type ToolCall struct {
	Tool  string
	Input map[string]any
}

// AnthropicModel is a mock of the Messages API that makes the calls in order, and then ends its turn.
// It keeps no state: the results in a request say how far the agent has come.
func AnthropicModel(calls ...ToolCall) http.Handler {
	type object = map[string]any
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.URL.Path != "/v1/messages" {
			http.NotFound(w, r)
			return
		}
		request := gjson.ParseBytes(body)
		done := len(request.Get(`messages.#.content.#(type=="tool_result")#|@flatten`).Array())
		block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": "done"}, "end_turn"
		if done < len(calls) && request.Get("tools.#").Int() > 0 {
			input, _ := json.Marshal(calls[done].Input) // the agent reports an empty input
			block = object{"type": "tool_use", "id": fmt.Sprint("toolu_", done), "name": calls[done].Tool, "input": object{}}
			delta, stop = object{"type": "input_json_delta", "partial_json": string(input)}, "tool_use"
		}
		usage := object{"input_tokens": 1, "output_tokens": 1}
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range []object{
			{"type": "message_start", "message": object{
				"id": fmt.Sprint("msg_", done), "type": "message", "role": "assistant", "model": request.Get("model").Str, "content": []any{}, "usage": usage,
			}},
			{"type": "content_block_start", "index": 0, "content_block": block},
			{"type": "content_block_delta", "index": 0, "delta": delta},
			{"type": "content_block_stop", "index": 0},
			{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
			{"type": "message_stop"},
		} {
			data, _ := json.Marshal(event) // strings and numbers always marshal
			fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], data)
		}
	})
}
