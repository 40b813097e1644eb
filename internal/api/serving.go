package api

import (
	"net/http"
	"strconv"

	"backstay/internal/wire"
)

// Number reads a query parameter. One that is not a number is out of every range.
func Number(r *http.Request, name string) int {
	n, err := strconv.Atoi(r.FormValue(name))
	if err != nil && r.FormValue(name) != "" {
		return -2
	}
	return n
}

// WantsAll reports whether a request for a list asks for what is closed too.
func WantsAll(r *http.Request) bool { return r.FormValue("all") == "true" }

// Items makes a route's answer of a list, which is never null.
func Items[T any](all []T, err error) (any, error) {
	return wire.List[T]{Items: append([]T{}, all...)}, err
}
