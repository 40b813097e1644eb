package sqltext

import "strings"

// harmlessCalls are the words before a parenthesis that change nothing in any dialect: keywords, types and common built-in functions.
const harmlessCalls = `select from where and or not in exists any all some on using join values as over filter within group by having when then else case
	between like ilike is distinct union except intersect lateral with materialized recursive array row rollup cube sets limit offset explain partition table
	varchar char character numeric decimal timestamp time interval int bit binary cast convert extract coalesce nullif greatest least if ifnull isnull
	count sum avg min max stddev variance bool_and bool_or array_agg string_agg group_concat json_agg jsonb_agg percentile_cont percentile_disc
	row_number rank dense_rank ntile lag lead first_value last_value abs ceil ceiling floor round trunc mod power sqrt random rand
	lower upper length char_length trim ltrim rtrim substr substring left right concat concat_ws replace position strpos split_part lpad rpad format md5 hex
	regexp_replace regexp_match regexp_matches now date date_trunc date_part date_format date_add date_sub datediff age to_char to_date to_timestamp
	year month day hour minute curdate from_unixtime unix_timestamp unnest generate_series array_length cardinality to_json to_jsonb row_to_json
	json_build_object jsonb_build_object json_extract json_object jsonb_pretty jsonb_each jsonb_array_elements version database user current_database
	current_schema current_setting pg_size_pretty pg_database_size pg_relation_size pg_total_relation_size pg_table_size pg_indexes_size pg_is_in_recovery
	pg_blocking_pids pg_backend_pid pg_get_indexdef pg_get_viewdef pg_get_constraintdef pg_typeof format_type`

// serverCalls are PostgreSQL's functions that change the server's state. A read-only transaction stops hardly any of them.
const serverCalls = `setval pg_terminate_backend pg_cancel_backend pg_reload_conf pg_promote pg_wal_replay_pause pg_wal_replay_resume
	pg_create_physical_replication_slot pg_create_logical_replication_slot pg_drop_replication_slot pg_replication_slot_advance
	pg_logical_slot_get_changes pg_logical_slot_get_binary_changes pg_stat_reset pg_stat_reset_shared pg_stat_reset_single_table_counters
	pg_stat_statements_reset lo_create lo_creat lo_from_bytea lo_import lo_export`

// calls reports whether a statement calls one of some functions, under a quoted name too.
func (p phrase) calls(functions string) bool {
	for i := range p {
		if p.is(i+1, "(") && listed(p[i].text, functions) {
			return true
		}
	}
	return false
}

// unknownCall returns the name of the first function that a statement calls and that we don't know to be harmless, or "".
func (p phrase) unknownCall() string {
	for i := range p {
		if p.isUnknownCall(i) {
			return p[i].text
		}
	}
	return ""
}

func (p phrase) isUnknownCall(i int) bool {
	isName := p[i].kind == word || p[i].kind == name
	isColumnList := p.is(i-1, "as with recursive") // of an alias, or of a named query
	return isName && p.is(i+1, "(") && !isColumnList && (!p.is(i, harmlessCalls) || p.is(i-1, "."))
}

// allowsWrites reports whether a statement may take a session or a transaction out of read-only mode.
func (p phrase) allowsWrites() bool {
	if !p.is(0, "set begin start reset") {
		return false
	}
	for _, t := range p {
		if text := strings.ToLower(t.text); text == "write" || strings.HasSuffix(text, "read_only") || t.kind == name {
			return true
		}
	}
	return false
}

// picksByKey reports whether an UPDATE or a DELETE reaches only rows in which some columns have given values.
func (p phrase) picksByKey() bool {
	at := p.find("where")
	if !p.is(0, "update delete") || at < 0 || p.find("select using join") >= 0 || p.is(0, "update") && p.find("from") >= 0 {
		return false
	}
	for ; p.is(at, "where and") && at+3 < len(p); at += 4 {
		column, value := p[at+1], p[at+3]
		isValue := value.kind == literal || value.kind == word && strings.Trim(value.text, "0123456789") == ""
		if isColumn := column.kind == name || column.kind == word && strings.Trim(column.text, "0123456789") != ""; !isColumn || !p.is(at+2, "=") || !isValue {
			return false
		}
	}
	return at == len(p) || p.is(at, "returning limit")
}
