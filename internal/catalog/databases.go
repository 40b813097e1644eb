package catalog

var databases = []program{}
