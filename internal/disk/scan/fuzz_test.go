package scan

import (
	"testing"

	"github.com/tidwall/gjson"

	"backstay/internal/effect"
)

func FuzzDockersCacheIsFreeOnlyIfItSaysSo(f *testing.F) {
	f.Add(`{"Active":"0","Reclaimable":"1.2GB (70%)","TotalCount":"9"}`)
	f.Add(`{"Active":"N/A","Reclaimable":"9EB"}`)
	f.Add(`{"Active":"0","Reclaimable":"10EB"}`)
	f.Fuzz(func(t *testing.T, line string) {
		found, row := finding{Resource: effect.Resource{Path: effect.DockerBuildCache}}, gjson.Parse(line)
		found.readDockerRow(row)
		if idle := found.Regenerable && found.Use.Tools == nil; idle && row.Get("Active").String() != "0" || found.Bytes < 0 {
			t.Errorf("it is read as %+v", found.Resource)
		}
	})
}
