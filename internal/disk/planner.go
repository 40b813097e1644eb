package disk

import (
	"context"
	"fmt"
	"time"

	"backstay/internal/llm"
	"backstay/internal/policy"
)

// maxRanked is how many of the largest candidates a model is shown.
const maxRanked = 100

// A Proposal is a model's ranking, as far as it chose among what it was offered. It is advice, and approves nothing.
type Proposal struct {
	Model       string       `json:"model,omitempty"`
	Suggestions []Suggestion `json:"suggestions"`
	// Discarded counts the choices that named no candidate, one twice, or an action that is not its own.
	Discarded int `json:"discarded"`
	// Sent is all that the model was told.
	Sent []llm.Item `json:"sent"`
}

// A Suggestion is a candidate, with the model's reason for its place.
type Suggestion struct {
	Candidate
	Why string `json:"model_reason"`
}

// Propose asks a model to rank the candidates that are not protected.
func Propose(ctx context.Context, model *llm.Client, candidates []Candidate) (Proposal, error) {
	p := Proposal{Suggestions: []Suggestion{}, Sent: []llm.Item{}}
	offered := map[string]Candidate{}
	for _, c := range candidates {
		if c.Route() == policy.Deny || len(offered) == maxRanked {
			continue
		}
		alias := fmt.Sprint("r", len(offered)+1)
		offered[alias] = c
		// The codes go without their messages, which name files and programs.
		p.Sent = append(p.Sent, llm.Item{
			Alias: alias, Kind: c.Kind, Class: c.Class, Reasons: c.decision.Codes(), Action: string(c.Action),
			Bytes: c.Bytes, IdleDays: int(time.Since(c.LastUsed).Hours() / 24),
		})
	}
	if len(offered) == 0 {
		return p, nil
	}
	ranking, err := model.Rank(ctx, p.Sent)
	p.Model = ranking.Model
	for _, pick := range ranking.Picks {
		if c, ok := offered[pick.Alias]; ok && ActionID(pick.Action) == c.Action {
			delete(offered, pick.Alias)
			p.Suggestions = append(p.Suggestions, Suggestion{c, pick.Reason})
		} else {
			p.Discarded++
		}
	}
	return p, err
}
