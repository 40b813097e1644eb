//go:build darwin && !cgo

package main

import (
	"context"
	"errors"
)

func showMenu(context.Context, backstay) error {
	return errors.New("a menu on macOS needs cgo; build this with CGO_ENABLED=1")
}
