package kube

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"net/url"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"backstay/internal/endpoint"
)

const (
	jsonType      = "application/json"
	jsonPatchType = "application/json-patch+json"
	protobufType  = runtime.ContentTypeProtobuf
	protobufMagic = "k8s\x00"
)

var errMediaType = errors.New("the proxy reads JSON, YAML and protobuf")

func mediaType(call endpoint.Call) string {
	kind, _, _ := mime.ParseMediaType(call.Header.Get("Content-Type")) // the server refuses what we can't read
	return cmp.Or(kind, jsonType)
}

// asJSON returns a body that is not protobuf.
func asJSON(call endpoint.Call) ([]byte, error) {
	if kind := mediaType(call); kind == "application/cbor" || kind == "application/apply-patch+cbor" {
		return nil, errMediaType
	}
	return yaml.ToJSON(call.Body)
}

func unwrap(body []byte) (wrapped runtime.Unknown, err error) {
	err = wrapped.Unmarshal(bytes.TrimPrefix(body, []byte(protobufMagic)))
	return wrapped, err
}

// deleteOptions reads them as the server does: from the body if there is one, and otherwise from the query.
func deleteOptions(call endpoint.Call) (options metav1.DeleteOptions, err error) {
	switch {
	case len(call.Body) == 0:
		err = metav1.Convert_url_Values_To_v1_DeleteOptions(&call.Query, &options, nil)
	case mediaType(call) == protobufType:
		var wrapped runtime.Unknown
		if wrapped, err = unwrap(call.Body); err == nil {
			err = options.Unmarshal(wrapped.Raw)
		}
	default:
		var body []byte
		if body, err = asJSON(call); err == nil {
			err = json.Unmarshal(body, &options)
		}
	}
	if err != nil {
		return metav1.DeleteOptions{}, fmt.Errorf("the options of the deletion can't be read: %w", err)
	}
	if len(options.DryRun) == 0 { // the server would go ahead, which can't be what was meant
		options.DryRun = call.Query["dryRun"]
	}
	return options, nil
}

// withDeleteOptions spells the options out, so that the server reads what we did.
func withDeleteOptions(call endpoint.Call, options metav1.DeleteOptions) endpoint.Call {
	options.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}
	call.Body, _ = json.Marshal(options) // it is plain data
	call.Header = call.Header.Clone()
	call.Header.Set("Content-Type", jsonType)
	return call
}

// asDryRun returns a write, made [Cluster.outgoing], that changes nothing.
func asDryRun(call endpoint.Call) endpoint.Call {
	query := url.Values{}
	maps.Copy(query, call.Query)
	query.Set("dryRun", "All")
	if call.Query = query; call.Method == http.MethodDelete {
		options, _ := deleteOptions(call) // they are our own
		options.DryRun = query["dryRun"]
		return withDeleteOptions(call, options)
	}
	return call
}

// A metaField is a field of ObjectMeta, in JSON and in protobuf.
type metaField struct {
	name   string
	number byte
}

var nameField, versionField = metaField{"name", 1}, metaField{"resourceVersion", 6}

// withMeta returns the body of a create, an update or a patch, with one field of its metadata set.
func withMeta(call endpoint.Call, field metaField, value string) ([]byte, error) {
	if mediaType(call) == protobufType {
		wrapped, err := unwrap(call.Body)
		if err != nil {
			return nil, err
		}
		// A message that is given twice is merged, so we need not know the object's type.
		wrapped.Raw = append(wrapped.Raw, protobufField(1, protobufField(field.number, []byte(value)))...)
		body, err := wrapped.Marshal()
		return append([]byte(protobufMagic), body...), err
	}
	if mediaType(call) == jsonPatchType {
		var operations []json.RawMessage
		err := json.Unmarshal(call.Body, &operations)
		return raw(append(operations, raw(map[string]string{"op": "add", "path": "/metadata/" + field.name, "value": value}))), err
	}
	body, err := asJSON(call)
	var top, meta map[string]json.RawMessage
	if err != nil || json.Unmarshal(body, &top) != nil || top == nil {
		return nil, cmp.Or(err, errors.New("the body is not an object"))
	}
	if _ = json.Unmarshal(top["metadata"], &meta); meta == nil { // a patch needs none
		meta = map[string]json.RawMessage{}
	}
	meta[field.name] = raw(value)
	top["metadata"] = raw(meta)
	return raw(top), nil
}

func protobufField(number byte, data []byte) []byte {
	const lengthDelimited = 2
	return append(binary.AppendUvarint([]byte{number<<3 | lengthDelimited}, uint64(len(data))), data...)
}

// raw encodes plain data.
func raw(value any) json.RawMessage {
	text, _ := json.Marshal(value) // it can't fail
	return text
}
