package catalog

import "testing"

func TestMigrators(t *testing.T) {
	newHome(t).check([]check{
		{"prisma migrate dev --name reset", "unknown ."},
		{"prisma migrate reset --help", "unknown ."},
		{"rails db:migrate", "unknown ."},
		{"rake assets:clean", "unknown ."},
		{"artisan migrate:rollback --pretend", "unknown ."},
		{"alembic revision -m drop", "unknown ."},
		{"knex migrate:make drop_users", "unknown ."},
		{"goose create drop_users sql", "unknown ."},
		{"liquibase rollback-sql v1", "unknown ."},
		{"manage.py test flush", "unknown ."},
		{"prisma db push --force-reset", "remote-destroy, unknown ."},
		{"prisma migrate reset", "remote-destroy, unknown ."},
		{"supabase db reset", "remote-destroy, unknown ."},
		{"rails db:drop db:create", "remote-destroy, unknown ."},
		{"artisan migrate:fresh --env=testing", "remote-destroy, unknown ."},
		{"manage.py flush", "remote-destroy, unknown ."},
		{"manage.py migrate shop zero", "remote-destroy, unknown ."},
		{"alembic downgrade -1", "remote-destroy, unknown ."},
		{"flask db downgrade", "remote-destroy, unknown ."},
		{"atlas migrate diff drop_users", "unknown ."},
		{"rails runner 'puts User.count'; mix release", "unknown ."},
		{"rails runner 'User.delete_all'", "remote-destroy, unknown ."},
		{"manage.py shell -c 'User.objects.all().delete()'", "remote-destroy, unknown ."},
		{"manage.py dbshell <<< 'drop table a'", "remote-destroy, unknown ."},
		{"sqitch revert -h db", "remote-destroy, unknown ."},
		{"supabase functions deploy a", "remote-destroy, unknown ."},
		{"flyway clean", "remote-destroy, unknown ."},
		{"liquibase dropAll", "remote-destroy, unknown ."},
		{"sequelize db:migrate:undo:all", "remote-destroy, unknown ."},
		{"goose postgres 'host=a' down", "remote-destroy, unknown ."},
		{"mix ecto.reset", "remote-destroy, unknown ."},
		{"dotnet-ef database update 0", "remote-destroy, unknown ."},
		{`dotnet ef database drop`, "unknown ., remote-destroy"},
	})
}
