package manager

type history struct{}
