from distsim.tables.reader import Reader


def opened(source, **options):
    return Reader.parse(options).open(source)


def read(source, kinds=None, **options):
    return opened(source, **options).scan(kinds).collect()
