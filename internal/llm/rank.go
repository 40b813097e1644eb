package llm

import (
	"context"
	"encoding/json"
	"errors"
)

const rankPrompt = `You help someone free disk space. You are given build output and caches as JSON, each under an alias.
Call the tool once with those worth deleting, the best first. Prefer what is large, long idle and cheap to rebuild.
Leave out what was used in the last few days, unless it is very large. The class AUTO_SAFE means that nothing would be lost;
ASK means that a person must agree, for the reasons given. Copy each alias and action_id exactly, and give one short reason.`

const rankTool = `{"type": "function", "function": {
	"name": "` + toolName + `",
	"description": "Say what to delete, the best first.",
	"parameters": {
		"type": "object",
		"properties": {"picks": {"type": "array", "items": {
			"type": "object",
			"properties": {"alias": {"type": "string"}, "action_id": {"type": "string"}, "reason": {"type": "string"}},
			"required": ["alias", "action_id", "reason"],
			"additionalProperties": false
		}}},
		"required": ["picks"],
		"additionalProperties": false
	}
}}`

// An Item is all that a model is told of something that could be deleted. It has no place for a path.
type Item struct {
	Alias    string   `json:"alias"`
	Kind     string   `json:"kind"`
	Class    string   `json:"class"`
	Reasons  []string `json:"reasons"`
	Action   string   `json:"action_id"`
	Bytes    int64    `json:"bytes"`
	IdleDays int      `json:"idle_days"`
}

// A Ranking is what a model would delete, the best first. Nothing in it has been checked against the items.
type Ranking struct {
	Model string
	Picks []Pick
}

// A Pick is one choice of a model's.
type Pick struct {
	Alias  string `json:"alias"`
	Action string `json:"action_id"`
	Reason string `json:"reason"`
}

// Rank returns the ranking of the first model that gives one.
func (c *Client) Rank(ctx context.Context, items []Item) (ranking Ranking, err error) {
	question, err := json.Marshal(items)
	if err != nil {
		return ranking, err
	}
	ranking.Model, err = c.consult(ctx, query{rankPrompt, rankTool, string(question)}, func(reply []byte) (err error) {
		ranking.Picks, err = readPicks(reply)
		return err
	})
	for i, pick := range ranking.Picks {
		ranking.Picks[i].Reason = c.quote(pick.Reason)
	}
	return ranking, err
}

func readPicks(body []byte) ([]Pick, error) {
	var reply completion
	if json.Unmarshal(body, &reply) != nil || len(reply.Choices) == 0 || len(reply.Choices[0].Message.ToolCalls) == 0 {
		return nil, errors.New("the reply is cut off, or has no tool call")
	}
	var picks []Pick
	for _, call := range reply.Choices[0].Message.ToolCalls {
		var args struct{ Picks []Pick }
		if call.Function.Name != toolName || json.Unmarshal(unquoted(call.Function.Arguments), &args) != nil || args.Picks == nil {
			return nil, errors.New("the tool call is cut off, or is not a ranking")
		}
		picks = append(picks, args.Picks...)
	}
	return picks, nil
}
