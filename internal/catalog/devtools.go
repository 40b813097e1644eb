package catalog

var devTools = []program{}
