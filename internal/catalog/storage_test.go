package catalog

import "testing"

func TestAFlagsValueIsNotTheDestination(t *testing.T) {
	newHome(t).check([]check{
		{"aws s3 cp README.md s3://a --sse AES256", "remote-destroy"},
		{"aws s3 cp - s3://a --expected-size 100 --checksum-mode ENABLED", "remote-destroy"},
		{"aws s3 sync src s3://a --grants read=a full=b", "remote-destroy"},
		{"aws s3 cp s3://a/b data --sse aws:kms", "overwrite data/b"},
		{"rclone sync src r:a --stats 5s", "remote-destroy"},
		{"rclone sync r:a data --drive-chunk-size 8M", "delete data"},
		{"rclone sync --metadata r:a data", "delete data"},
		{"s3cmd put README.md s3://a -m text/plain", "remote-destroy"},
		{"rsync -a src/ example.com:a --stop-after 5", "remote-destroy"},
	})
}

func TestStorageVerbs(t *testing.T) {
	newHome(t).check([]check{
		{"rclone --retries 3 ls r:a; rclone listremotes", ""},
		{"gsutil rsync -n src gs://a", ""},
		{"gcloud storage rsync -n --delete-unmatched-destination-objects src gs://a", "remote-destroy"},
		{"rclone --retries 3 sync src r:a", "remote-destroy"},
		{"rsync -a --dry-run --no-dry-run src/ example.com:a", "remote-destroy"},
		{"rclone bisync r:a src", "delete src, remote-destroy"},
		{"s5cmd rm s3://a", "remote-destroy"},
		{"borg --remote-path list delete ::a", "remote-destroy"},
	})
}
