package catalog

var backstay = []program{}
