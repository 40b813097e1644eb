package catalog

var gitTools = []program{}
