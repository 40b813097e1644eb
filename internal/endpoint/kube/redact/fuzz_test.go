package redact

import (
	"encoding/base64"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

func FuzzProtobufGivesASecretsValue(f *testing.F) {
	f.Add([]byte("\xffvalue"), []byte("\x1a\x06Opaque\x28\x01"))
	field := func(number protowire.Number, parts ...[]byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
	}
	f.Fuzz(func(t *testing.T, value, earlier []byte) {
		parse := func(fields ...[]byte) object {
			return parseProtobuf(slices.Concat([]byte("k8s\x00"), field(1, field(2, []byte("Secret"))), field(2, fields...)))
		}
		if parse(earlier) == nil {
			earlier = nil
		}
		if o := parse(earlier, field(2, field(1, []byte("key")), field(2, value))); child(o, "data")["key"] != base64.StdEncoding.EncodeToString(value) {
			t.Errorf("it is read as %v", o)
		}
	})
}
