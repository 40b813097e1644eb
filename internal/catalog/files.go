package catalog

var fileTools = []program{}
