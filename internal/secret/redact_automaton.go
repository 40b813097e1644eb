package secret

// An automaton finds many patterns in one pass over a stream, by Aho and Corasick's method.
// The libraries for it search whole texts, and can't say how much of a stream's end is undecided.
type automaton struct {
	nodes []node
	first [256]state // the root's children; most bytes of most output get no further
}

// A state stands for the longest ending of the stream that some pattern starts with.
type state int32

// The root is the empty text. It is nobody's child, so as a link it means none.
const root state = 0

// Secrets hardly share prefixes, so nearly every node has one child, and a list of them is enough.
type node struct {
	label          byte
	child, sibling state
	fallback       state // the longest shorter ending that is also a state
	matched        int32 // the length of the longest pattern that ends here
	undecided      int32 // the length of the longest ending that more bytes could make a pattern
}

func newAutomaton(patterns []string) *automaton {
	a := &automaton{nodes: make([]node, 1)}
	for _, pattern := range patterns {
		a.add(pattern)
	}
	// Breadth first, as a node inherits from its fallback, which is nearer the root.
	for queue := []state{root}; len(queue) > 0; queue = queue[1:] {
		parent := queue[0]
		for s := a.nodes[parent].child; s != root; s = a.nodes[s].sibling {
			n := &a.nodes[s]
			if parent == root {
				a.first[n.label] = s
			} else {
				n.fallback = a.next(a.nodes[parent].fallback, n.label)
			}
			n.matched = max(n.matched, a.nodes[n.fallback].matched)
			n.undecided = max(n.undecided, a.nodes[n.fallback].undecided)
			queue = append(queue, s)
		}
	}
	return a
}

func (a *automaton) add(pattern string) {
	s := root
	for depth, b := range []byte(pattern) {
		if a.child(s, b) == root {
			a.nodes = append(a.nodes, node{label: b, sibling: a.nodes[s].child})
			a.nodes[s].child, a.nodes[s].undecided = state(len(a.nodes)-1), int32(depth)
		}
		s = a.child(s, b)
	}
	a.nodes[s].matched = int32(len(pattern))
}

func (a *automaton) child(parent state, b byte) state {
	s := a.nodes[parent].child
	for s != root && a.nodes[s].label != b {
		s = a.nodes[s].sibling
	}
	return s
}

func (a *automaton) next(s state, b byte) state {
	for ; s != root; s = a.nodes[s].fallback {
		if child := a.child(s, b); child != root {
			return child
		}
	}
	return a.first[b]
}

func (a *automaton) matched(s state) int64   { return int64(a.nodes[s].matched) }
func (a *automaton) undecided(s state) int64 { return int64(a.nodes[s].undecided) }
