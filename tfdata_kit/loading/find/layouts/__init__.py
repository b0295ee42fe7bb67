"""The layouts of folders: class folders, masks, COCO, Pascal VOC and YOLO.

Each has `find(listing, options)`, which gives a `Layout`, or None if the folder is not its own.
"""
