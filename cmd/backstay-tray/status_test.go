package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"image/color"
	"image/png"
	"strings"
	"testing"

	"backstay/internal/policy"
	"backstay/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// answers is an asker by each command's first word. One with no answer fails.
type answers map[string]string

func (a answers) ask(into any, args ...string) error {
	if a[args[0]] == "" {
		return errors.New("it is down")
	}
	return json.Unmarshal([]byte(a[args[0]]), into)
}

func TestOnlyWhatAPersonCanDecideIsCounted(t *testing.T) {
	s := readStatus(answers{
		"access":       `{"requests": [{"state": "pending"}, {"state": "armed"}, {"state": "running"}, {"state": "active"}, {"state": "pending"}]}`,
		"provisionals": `{"provisionals": [{"state": "starting"}, {"state": "armed"}, {"state": "reverting"}, {"state": "needs_operator"}, {"state": "revert_failed"}]}`,
		"disk":         `{"disks": [{"free_bytes": 7100000000, "used_percent": 92.9, "pressure": "critical"}]}`,
	}.ask)
	want := status{waiting: 5, pressure: policy.PressureCritical, percent: 92, waitingLine: "5 decisions waiting", diskLine: "Disk: critical, 92% used, 7.1 GB free"}
	if s != want {
		t.Errorf("got %+v", s)
	}
}

func TestAFailureIsNotShownAsCalm(t *testing.T) {
	s := readStatus(answers{"access": `{"requests": []}`}.ask)
	if s.badge() != '?' || s.waitingLine != "Can't tell what is waiting: it is down" || s.diskLine != "Can't measure the disk: it is down" {
		t.Errorf("got %+v", s)
	}
}

func TestALabelStaysText(t *testing.T) {
	for goos, want := range map[string]string{"linux": `a__b&c\n`, "darwin": `a_b&c\n`, "windows": `a_b&&c\n`} {
		if got := label("a_b&c\n", goos); got != want {
			t.Errorf("on %s it is %q, want %q", goos, got, want)
		}
	}
	if got := label(strings.Repeat("é", 500), "linux"); got != strings.Repeat("é", 100)+"…" {
		t.Errorf("a long one is %q", got)
	}
}

func TestTheIconShowsTheDiskAndTheCount(t *testing.T) {
	var nothing color.RGBA
	for _, c := range []struct {
		status              status
		right, left, centre color.RGBA
	}{
		{status{percent: 40}, green, grey, nothing},
		{status{percent: 80, pressure: policy.PressureWarn, waiting: 7}, amber, amber, blue},
		{status{percent: 98, pressure: policy.PressureEmergency, waiting: 12}, red, red, white},
	} {
		picture, err := png.Decode(bytes.NewReader(c.status.icon("linux")))
		testbed.Check(t, err)
		for x, want := range map[int]color.RGBA{59: c.right, 4: c.left, 32: c.centre} {
			if got := color.RGBAModel.Convert(picture.At(x, 32)); got != want {
				t.Errorf("%+v: at %d it is %v, want %v", c.status, x, got, want)
			}
		}
	}
	ico := status{}.icon("windows")
	length, start := binary.LittleEndian.Uint32(ico[14:]), binary.LittleEndian.Uint32(ico[18:])
	if !bytes.Equal(ico[start:start+length], status{}.icon("linux")) {
		t.Error("the ICO's directory does not lead to its picture")
	}
}
