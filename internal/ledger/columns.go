package ledger

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

// instant stores a time as nanoseconds since 1970, and the zero time as 0.
type instant struct{ *time.Time }

func (i instant) Value() (driver.Value, error) {
	if i.IsZero() {
		return int64(0), nil
	}
	return i.UnixNano(), nil
}

func (i instant) Scan(src any) error {
	nanoseconds, ok := src.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", src)
	}
	if *i.Time = (time.Time{}); nanoseconds != 0 {
		*i.Time = time.Unix(0, nanoseconds)
	}
	return nil
}

// document stores what a pointer points to as JSON.
type document struct{ pointer any }

func (d document) Value() (driver.Value, error) {
	text, err := json.Marshal(d.pointer)
	return string(text), err
}

func (d document) Scan(src any) error {
	text, ok := src.(string)
	if !ok {
		return fmt.Errorf("a document is stored as %T", src)
	}
	return json.Unmarshal([]byte(text), d.pointer)
}

// UnmarshalText reads what [EntryID.MarshalText] wrote.
func (id *EntryID) UnmarshalText(text []byte) error {
	var ok bool
	if *id, ok = ParseEntryID(string(text)); !ok && string(text) != EntryID(0).String() {
		return fmt.Errorf("%q is not an entry's ID", text)
	}
	return nil
}
