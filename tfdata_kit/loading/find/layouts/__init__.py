"""The layouts of folders: class folders, masks, COCO, Pascal VOC and YOLO."""
