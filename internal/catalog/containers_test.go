package catalog

import "testing"

func TestContainers(t *testing.T) {
	newHome(t).check([]check{
		{"docker ps -a", ""},
		{"docker volume ls", ""},
		{"docker compose -f a.yml logs down", ""},
		{"docker volume rm --help", ""},
		{"docker compose --dry-run down -v", ""},
		{"docker exec db psql -c 'select 1'", ""},
		{"docker compose down", "remote-add"},
		{"docker rm -f web", "remote-add"},
		{"docker image prune -a", "remote-add"},
		{"docker system prune -f", "remote-add"},
		{"docker exec -it web house-tool", "remote-add"},
		{"docker run --rm alpine dropdb --help", "remote-add"},
		{"docker cp README.md web:/a", "remote-add"},
		{"docker compose up -d", "unknown ."},
		{"docker build -t a git://example.com/a", "unknown ."},
		{"docker run -v ./data:/d alpine sh -c ': > /d/a'", "remote-add, unknown ., named data"},
		{"docker run -v db:/d:ro alpine sqlite3 /d/a 'select 1'", "remote-add"},
		{"docker run -v db:/d alpine dropdb shop", "remote-add, remote-destroy"},
		{"docker compose -p a down -v", "remote-destroy"},
		{"docker-compose down --volumes", "remote-destroy"},
		{"docker -H a volume rm db", "remote-destroy"},
		{"docker system prune -af", "remote-destroy"},
		{"podman rm -fv db", "remote-destroy"},
		{"docker run alpine rm -rf /d/a", "remote-add"},
		{"docker run -v db:/d alpine rm -rf /d/a", "remote-add, remote-destroy"},
		{"docker exec db rm -rf /var/lib/postgresql", "remote-destroy"},
		{"docker push a", "remote-destroy"},
		{"docker buildx build --push .", "remote-destroy"},
		{"docker compose exec -T db psql <<< 'drop table a'", "remote-destroy"},
		{"docker stack rm shop", "remote-destroy"},
		{"docker cp web:/srv/rows.csv data", "overwrite data/rows.csv"},
		{`docker run --rm hashicorp/terraform:1.9 destroy`, "remote-add, remote-destroy"},
		{"docker run --domainname x postgres dropdb -h db shop", "remote-add, remote-destroy"},
	})
}
