name: Sayso
