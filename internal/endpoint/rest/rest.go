// Package rest is the endpoint of any HTTP API that speaks JSON.
//
// Such an API has no dry run, so a rule says how its writes are taken back:
// what to read before, and how to write that back.
package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"backstay/internal/config"
	"backstay/internal/endpoint"
	"backstay/internal/policy"
	"backstay/internal/secret"
)

const jsonType = "application/json"

// An API implements [endpoint.Endpoint].
type API struct {
	settings   config.Endpoint
	base       *url.URL
	transport  http.RoundTripper
	credential credential
}

// Open contacts nobody, and doesn't read the secret.
func Open(settings config.Endpoint) (*API, error) {
	s := settings.Secret
	source := secret.Source{Env: s.Env, File: s.File, Keyring: s.Keyring, Command: s.Command}
	if err := source.Validate(); err != nil {
		return nil, fmt.Errorf("the secret %s: %w", s.Name, err)
	}
	base, err := url.Parse(settings.Upstream)
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns // there is one host
	return &API{settings: settings, base: base, transport: transport, credential: credential{name: s.Name, source: source}}, nil
}

// Identify implements [endpoint.Endpoint].
func (a *API) Identify(ctx context.Context) (endpoint.Identity, error) {
	value, err := a.credential.read(ctx)
	return endpoint.Identity{Target: a.settings.Upstream, Credential: fmt.Sprintf("%q %s", a.settings.Header, value)}, err
}

// Describe implements [endpoint.Endpoint].
func (a *API) Describe(_ context.Context, call endpoint.Call) (policy.APIRequest, error) {
	r := policy.APIRequest{Summary: call.Method + " " + call.Path, Verb: strings.ToLower(call.Method), Path: call.Path}
	switch call.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions:
		r.Read = true
	case http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete:
	default: // TRACE would echo the credential, and no rule can name the others
		return r, a.Refusal(http.StatusMethodNotAllowed, "only GET, HEAD, OPTIONS, POST, PUT, PATCH and DELETE are passed on")
	}
	if overridesMethod(call) {
		return r, a.Refusal(http.StatusBadRequest, "_method would get round the rules; send the method itself")
	}
	return r, nil
}

// overridesMethod finds the parameter that web frameworks take for the real method, in a query, a form or JSON.
func overridesMethod(call endpoint.Call) bool {
	names := slices.Collect(maps.Keys(call.Query))
	fields, isObject := members(call.Body)
	switch kind := strings.ToLower(call.Header.Get("Content-Type")); {
	case strings.Contains(kind, "multipart/"):
		names = append(names, partNames(call)...)
	case strings.Contains(kind, "urlencoded") || kind == "" && !isObject:
		form, _ := url.ParseQuery(strings.ReplaceAll(string(call.Body), ";", "&")) // it keeps all that it can read
		names = slices.AppendSeq(names, maps.Keys(form))
	}
	return slices.ContainsFunc(slices.AppendSeq(names, maps.Keys(fields)), func(name string) bool {
		name = strings.ToLower(strings.Trim(name, " []"))
		return name == "_method" || name == ".method" // PHP reads a dot as an underscore
	})
}

func partNames(call endpoint.Call) (names []string) {
	request := http.Request{Header: call.Header, Body: io.NopCloser(bytes.NewReader(call.Body))}
	parts, err := request.MultipartReader()
	for err == nil {
		var part *multipart.Part
		if part, err = parts.NextRawPart(); err == nil {
			names = append(names, part.FormName())
		}
	}
	return names
}

// passedHeaders reach every upstream. The transport asks for its own encoding, so that it can read the reply.
var passedHeaders = []string{
	"Accept", "Accept-Language", "Content-Type", "User-Agent", "If-Match", "If-None-Match", "If-Modified-Since", "If-Unmodified-Since",
}

// outgoing returns a call as it is to be sent.
func (a *API) outgoing(call endpoint.Call) endpoint.Call {
	call.Header = only(call.Header, slices.Concat(passedHeaders, a.settings.PassHeaders))
	return call
}

func only(header http.Header, names []string) http.Header {
	kept := http.Header{}
	for _, name := range names {
		if values := header[name]; values != nil {
			kept[name] = slices.Clone(values)
		}
	}
	return kept
}

// Stream implements [endpoint.Endpoint].
func (a *API) Stream(ctx context.Context, approval policy.Approval, call endpoint.Call, w http.ResponseWriter) error {
	l, err := a.connect(ctx)
	if err != nil {
		return err
	}
	return l.Stream(ctx, approval, a.outgoing(call), w, func(response *http.Response) error {
		if l.editHeader(response.Header); call.Method != http.MethodHead {
			endpoint.Filter(response, l.copyRedacted)
		}
		return nil
	})
}

// Refusal implements [endpoint.Endpoint].
func (*API) Refusal(status int, message string) endpoint.Reply {
	body := encode(map[string]string{"message": "backstay: " + message})
	return endpoint.Reply{Status: status, Header: http.Header{"Content-Type": {jsonType}}, Body: append(body, '\n')}
}

func encode(plainData any) json.RawMessage {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(plainData) // it can't fail
	return bytes.TrimSpace(b.Bytes())
}
