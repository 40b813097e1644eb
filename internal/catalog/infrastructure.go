package catalog

var infrastructure = []program{}
